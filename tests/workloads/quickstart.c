/* The sample program of scripts/quickstart: sorts numbers and counts the primes among them. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define COUNT 50000
#define SECONDS 2

static int compare_numbers(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left;
    unsigned b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

__attribute__((noinline)) static unsigned sort_numbers(unsigned *numbers)
{
    qsort(numbers, COUNT, sizeof(*numbers), compare_numbers);
    return numbers[COUNT / 2];
}

static inline bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

__attribute__((noinline)) static unsigned count_primes(const unsigned *numbers)
{
    unsigned primes = 0;
    for (size_t i = 0; i < COUNT; i++)
        primes += is_prime(numbers[i]);
    return primes;
}

int main(void)
{
    static unsigned numbers[COUNT];
    volatile unsigned result;
    while (clock() < SECONDS * CLOCKS_PER_SEC) {
        for (size_t i = 0; i < COUNT; i++)
            numbers[i] = random() % 10000000;
        result = sort_numbers(numbers) + count_primes(numbers);
    }
    (void)result;
    return 0;
}
