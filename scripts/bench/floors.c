/* What the machine allows, with nothing of Farcall in it.
 *
 *     floors echo TRIPS     a TCP round trip between two processes
 *     floors cipher BYTES   what one core encrypts with the wire's cipher, all of it in cache
 *     floors disk BYTES     writing a file in the current folder, until the disk has it
 */
#include "scripts/bench/figures.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sodium.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int peer;
static char packet[64];

static void use(int socket) {
    peer = socket;
    require(!setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "cannot connect");
}

static bool put(void) {
    return send(peer, packet, sizeof packet, 0) == sizeof packet;
}

static bool get(void) {
    return recv(peer, packet, sizeof packet, MSG_WAITALL) == sizeof packet;
}

static void make_trip(void) {
    require(put() && get(), "the echo broke off");
}

static void measure_echo(size_t trips) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(!bind(listener, name, sizeof address) && !listen(listener, 1) &&
                !getsockname(listener, name, &(socklen_t){sizeof address}),
            "cannot listen");
    pid_t child = fork();
    require(child >= 0, "cannot fork");
    if (!child) {
        use(accept(listener, NULL, NULL));
        while (get() && put())
            continue;
        _exit(0);
    }
    use(socket(AF_INET, SOCK_STREAM, 0));
    require(!connect(peer, name, sizeof address), "cannot connect");
    report("trip", median_seconds(make_trip, trips));
    close(peer);
    waitpid(child, NULL, 0);
}

static void measure_cipher(size_t bytes) {
    enum {
        PIECE = 65536
    };
    static uint8_t piece[PIECE + crypto_aead_chacha20poly1305_ietf_ABYTES],
        nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES],
        key[crypto_aead_chacha20poly1305_ietf_KEYBYTES];
    require(sodium_init() >= 0, "cannot start libsodium");
    size_t done = 0;
    double started = fc_now();
    for (; done < bytes; done += PIECE)
        crypto_aead_chacha20poly1305_ietf_encrypt(piece, NULL, piece, PIECE, NULL, 0, NULL, nonce,
                                                  key);
    report("bytes", (double)done / (fc_now() - started));
}

static void measure_disk(size_t bytes) {
    static uint8_t piece[1 << 20];
    randombytes_buf(piece, sizeof piece);
    char name[] = "floor-XXXXXX";
    int file = mkstemp(name);
    require(file >= 0 && !unlink(name), "cannot make a file");
    size_t done = 0;
    double started = fc_now();
    for (; done < bytes; done += sizeof piece) {
        require(write(file, piece, sizeof piece) == sizeof piece, "cannot write");
        /* The disk works meanwhile, as it does for `sample`. */
        sync_file_range(file, (off_t)done, sizeof piece, SYNC_FILE_RANGE_WRITE);
    }
    require(!fsync(file), "cannot write");
    report("bytes", (double)done / (fc_now() - started));
    close(file);
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: floors echo|cipher|disk SIZE");
    size_t size = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "echo") == 0)
        measure_echo(size);
    else if (strcmp(argv[1], "cipher") == 0)
        measure_cipher(size);
    else
        measure_disk(size);
    return 0;
}
