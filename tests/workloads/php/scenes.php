<?php
// Scenes whose true stacks are known. usage: scenes.php MILLISECONDS SCENE...
namespace Shop;

function spin(int $turns): int
{
    $total = 0;
    while ($turns--) $total = ($total * 31 + $turns) % 1000003; // the hot line
    return $total;
}

class Cart
{
    public function total(int $turns): int
    {
        return spin(3 * $turns) + 1; // total calls
    }

    public static function tax(int $turns): int
    {
        return spin($turns) + 1;
    }
}

function split(): void
{
    // Of ever other lengths, so that no rhythm of the sampler's fits them.
    static $turns = 1;
    $turns = $turns * 75 % 10007;
    (new Cart())->total(5000 + $turns); // split calls total
    Cart::tax(5000 + $turns);
}

class Invoice implements \JsonSerializable
{
    public function jsonSerialize(): mixed
    {
        return spin(5000) + 1;
    }
}

function callback(): void
{
    json_encode([[new Invoice()]]);
}

function sorting(): void
{
    $numbers = range(0, 200);
    shuffle($numbers);
    usort($numbers, fn($left, $right) => $left <=> $right); // compares
}

function digest(): void
{
    array_map('md5', [str_repeat('x', 200000)]);
}

function descend(int $depth): int
{
    return ($depth ? descend($depth - 1) : spin(50000)) + 1;
}

function deep(): void
{
    descend(150);
}

function abyss(): void
{
    descend(1500);
}

class Shelf implements \Iterator
{
    private int $place = 0;

    public function current(): mixed { return spin(5000) + 1; }
    public function key(): mixed { return $this->place; }
    public function next(): void { $this->place++; }
    public function rewind(): void { }
    public function valid(): bool { return $this->place < 2; }
}

function inner(): \Generator
{
    yield spin(5000);
    yield spin(5000);
    yield from new Shelf();
}

function second(): \Generator { yield from inner(); }
function first(): \Generator { yield from second(); }
function outer(): \Generator { yield from first(); }

function generator(): void
{
    foreach (outer() as $number);
}

function once(): \Generator { yield 1; }
function relay(): \Generator { yield from once(); }

// Nearly all of its time is in starting and ending generators.
function brief(): void
{
    for ($turn = 0; $turn < 2000; $turn++)
        foreach (relay() as $number);
}

function job(): void
{
    spin(20000);
    \Fiber::suspend();
    spin(20000);
}

function fiber(): void
{
    $fiber = new \Fiber(job(...));
    $fiber->start();
    $fiber->resume();
}

trait Weighs
{
    public function größe(): int { return spin(5000) + 1; }
}

class Shape
{
    use Weighs;

    public function __get($name) { return spin(5000) + 1; }
    public function __call($name, $arguments) { return spin(5000) + 1; }
    public function __destruct() { spin(5000); }
}

function kinds(): void
{
    $shape = new Shape();
    $shape->größe();
    $shape->area;
    $shape->draw();
    (new class { public function run() { return spin(5000) + 1; } })->run();
    require __DIR__ . '/included.php';
    $shape = null;
}

function even(): int { return spin(3000) + 1; }
function odd(): int { return spin(3000) + 1; }

// Each is freed before the next is made, and they differ in their lines.
function churn(): void
{
    static $count = 0;
    $count++;
    eval(str_repeat("\n", $count % 8) . ($count % 2 ? '\Shop\odd();' : '\Shop\even();'));
}

function nothing(int $number): int { return $number + 1; }
function tiny(int $number): int { return nothing($number) + 1; }

function calls(): void
{
    for ($turn = 0; $turn < 3000; $turn++)
        tiny($turn);
}

function doze(): void
{
    echo "ready\n";
    fgets(STDIN); // asleep
}

function asleep(): void
{
    array_map(doze(...), [1]);
}

function forever(): void
{
    echo "ready\n";
    spin(1 << 40);
}

function milliseconds(): float
{
    $used = getrusage();
    return ($used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec']) * 1e3
        + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e3;
}

function repeat(string $scene, int $milliseconds): void
{
    $end = milliseconds() + $milliseconds;
    do {
        $scene();
    } while (milliseconds() < $end);
}

$words = PHP_SAPI == 'cli' ? array_slice($argv, 1) : explode(',', $_GET['play']);
foreach (array_slice($words, 1) as $scene)
    repeat("Shop\\$scene", (int)$words[0]);
