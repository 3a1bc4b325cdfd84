/* The cases of halo.go. */

static struct {
    MPI_Comm ring;
    MPI_Datatype column;
    int bytes;
    char *dst, *src;
    int64_t *tile;
} halo;

static void make_ring(int bytes) {
    if (!halo.bytes) MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){1}, 0, &halo.ring);
    halo.bytes = bytes, halo.dst = allocate(2 * bytes), halo.src = allocate(2 * bytes);
}

static void ring_halo(int number) {
    produce(halo.src, 2 * halo.bytes, number);
    MPI_Neighbor_alltoall(halo.src, halo.bytes, MPI_BYTE, halo.dst, halo.bytes, MPI_BYTE, halo.ring);
    consume(halo.dst, 2 * halo.bytes);
}

static void make_tile(int bytes) {
    int n = bytes / 8;
    make_ring(bytes);
    halo.tile = allocate(8ul * (n + 2) * (n + 2));
    MPI_Type_vector(n, 1, n + 2, MPI_INT64_T, &halo.column);
    MPI_Type_commit(&halo.column);
}

static void column_halo(int number) {
    int n = halo.bytes / 8, pitch = n + 2, ones[] = {1, 1};
    int64_t *tile = halo.tile;
    for (int row = pitch; row <= n * pitch; row += pitch) tile[row + 1] = tile[row] + number, tile[row + n] = tile[row + n + 1] + number;
    MPI_Datatype types[] = {halo.column, halo.column};
    MPI_Neighbor_alltoallw(tile + pitch + 1, ones, (MPI_Aint[]){0, 8 * (n - 1)}, types,
                           tile + pitch, ones, (MPI_Aint[]){0, 8 * (n + 1)}, types, halo.ring);
}

REGISTER("halo-ring", make_ring, ring_halo)
REGISTER("halo-columns", make_tile, column_halo)
