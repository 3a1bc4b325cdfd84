/* The cases of counts.go. */

static struct {
    int bytes, (*count)(int from, int to, int number);
    char *dst, *src;
    int *dst_counts, *src_counts, *dst_starts, *src_starts;
} shares;

static int equal_count(int from, int to, int number) { return shares.bytes; }

static int changing_count(int from, int to, int number) {
    return shares.bytes / 2 + (((((uint64_t)number << 20) + (from << 10) + to + 1) * 0x9e3779b97f4a7c15 >> 32) * shares.bytes >> 32);
}

static int sparse_count(int from, int to, int number) { return to == from + 1 || to == from + 1 - ranks ? changing_count(from, to, number) : 0; }

static void equal(int bytes) {
    shares.bytes = bytes, shares.count = equal_count;
    shares.dst = allocate(2ul * ranks * bytes), shares.src = allocate(2ul * ranks * bytes);
    shares.dst_counts = allocate(ranks * sizeof(int)), shares.src_counts = allocate(ranks * sizeof(int));
    shares.dst_starts = allocate(ranks * sizeof(int)), shares.src_starts = allocate(ranks * sizeof(int));
}

static void changing(int bytes) { equal(bytes), shares.count = changing_count; }
static void sparse(int bytes) { equal(bytes), shares.count = sparse_count; }

static int end_to_end(int *starts, const int *counts) {
    int total = 0;
    for (int i = 0; i < ranks; i++) starts[i] = total, total += counts[i];
    return total;
}

static void send_shares(int number) {
    for (int to = 0; to < ranks; to++) shares.src_counts[to] = shares.count(rank, to, number);
    produce(shares.src, end_to_end(shares.src_starts, shares.src_counts), number);
}

static int expect_shares(int number) {
    for (int from = 0; from < ranks; from++) shares.dst_counts[from] = shares.count(from, rank, number);
    return end_to_end(shares.dst_starts, shares.dst_counts);
}

static int own_share(int number) {
    int count = shares.count(rank, 0, number);
    produce(shares.src, count, number);
    return count;
}

static void exchange(int number) {
    int total = expect_shares(number);
    send_shares(number);
    MPI_Alltoall(shares.src, shares.bytes, MPI_BYTE, shares.dst, shares.bytes, MPI_BYTE, MPI_COMM_WORLD);
    consume(shares.dst, total);
}

static void exchange_known(int total) {
    MPI_Alltoallv(shares.src, shares.src_counts, shares.src_starts, MPI_BYTE,
                  shares.dst, shares.dst_counts, shares.dst_starts, MPI_BYTE, MPI_COMM_WORLD);
    consume(shares.dst, total);
}

static void exchangev(int number) {
    send_shares(number);
    exchange_known(expect_shares(number));
}

static void gather_known(int count, int total) {
    MPI_Gatherv(shares.src, count, MPI_BYTE, shares.dst, shares.dst_counts, shares.dst_starts, MPI_BYTE, 0, MPI_COMM_WORLD);
    consume(shares.dst, total);
}

static void gatherv(int number) { gather_known(own_share(number), rank == 0 ? expect_shares(number) : 0); }

static void append_exchange(int number) {
    send_shares(number);
    MPI_Alltoall(shares.src_counts, 1, MPI_INT, shares.dst_counts, 1, MPI_INT, MPI_COMM_WORLD);
    exchange_known(end_to_end(shares.dst_starts, shares.dst_counts));
}

static void append_gather(int number) {
    int count = own_share(number);
    MPI_Gather(&count, 1, MPI_INT, shares.dst_counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    gather_known(count, rank == 0 ? end_to_end(shares.dst_starts, shares.dst_counts) : 0);
}

/* allgather_unknown delivers to the case's buffer, or else to new memory, as a value needs. */
static void allgather_unknown(int number, int fresh) {
    int count = own_share(number);
    MPI_Allgather(&count, 1, MPI_INT, shares.dst_counts, 1, MPI_INT, MPI_COMM_WORLD);
    int total = end_to_end(shares.dst_starts, shares.dst_counts);
    char *dst = fresh ? malloc(total) : shares.dst;
    MPI_Allgatherv(shares.src, count, MPI_BYTE, dst, shares.dst_counts, shares.dst_starts, MPI_BYTE, MPI_COMM_WORLD);
    consume(dst, total);
    if (fresh) free(dst);
}

static void append_allgather(int number) { allgather_unknown(number, 0); }
static void allgather_strings(int number) { allgather_unknown(number, 1); }

static void broadcast_string(int number) {
    int root = number % ranks, count = rank == root ? own_share(number) : 0;
    MPI_Bcast(&count, 1, MPI_INT, root, MPI_COMM_WORLD);
    char *text = rank == root ? shares.src : malloc(count);
    MPI_Bcast(text, count, MPI_BYTE, root, MPI_COMM_WORLD);
    consume(text, count);
    if (rank != root) free(text);
}

REGISTER("exchange", equal, exchange)
REGISTER("exchangev", equal, exchangev)
REGISTER("exchangev-changing", changing, exchangev)
REGISTER("exchangev-sparse", sparse, exchangev)
REGISTER("gatherv", equal, gatherv)
REGISTER("append-exchange", changing, append_exchange)
REGISTER("append-exchange-sparse", sparse, append_exchange)
REGISTER("append-gather", changing, append_gather)
REGISTER("append-allgather", changing, append_allgather)
REGISTER("broadcast-string", equal, broadcast_string)
REGISTER("allgather-strings", equal, allgather_strings)
