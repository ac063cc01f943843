/* Sends frames into dummy0, the dummy module's interface, for a second of CPU time. */
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

int main(void)
{
    int sender = socket(AF_PACKET, SOCK_RAW, 0);
    struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = if_nametoindex("dummy0")};
    const char frame[64] = {0};
    while (clock() < CLOCKS_PER_SEC)
        for (int i = 0; i < 100; i++)
            if (sendto(sender, frame, sizeof(frame), 0, (void *)&address, sizeof(address)) < 0) {
                perror("sendto");
                return 1;
            }
    return 0;
}
