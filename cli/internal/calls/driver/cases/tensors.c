/* The cases of tensors.go. MPI has no 16-bit floats, so it sums as many bytes of floats. */

enum { TENSORS = 64, NORMAL_BITS = 0x3c003c00 };

static struct {
    int bytes, floats;
    float *dst, *src, *list[TENSORS];
} tensors;

static float *fill_normal(void *memory, int bytes) {
    for (int i = 0; i < bytes / 4; i++) memcpy((char *)memory + 4 * i, &(uint32_t){NORMAL_BITS}, 4);
    return memory;
}

static void make_flags(int bytes) { tensors.bytes = bytes, tensors.dst = allocate(bytes), tensors.src = allocate(bytes); }

static void make_floats(int bytes) {
    make_flags(bytes);
    tensors.floats = bytes / 4;
    fill_normal(tensors.src, bytes);
}

static void sum_floats(int number) {
    produce(tensors.src, tensors.bytes, number);
    MPI_Allreduce(tensors.src, tensors.dst, tensors.floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    consume(tensors.dst, tensors.bytes);
}

static void sum_float16(int number) { sum_floats(number); }
static void sum_bfloat16(int number) { sum_floats(number); }

static void average_floats(int number) {
    float *x = tensors.dst, *end = x + tensors.floats, scale = 1.0f / ranks;
    produce(tensors.src, tensors.bytes, number);
    MPI_Allreduce(tensors.src, x, tensors.floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (; end - x >= 16; x += 16) /* a loop of fixed length is vectorized at -O2 */
        for (int i = 0; i < 16; i++) x[i] *= scale;
    for (; x < end; x++) *x *= scale;
    consume(tensors.dst, tensors.bytes);
}

static void logical_and(int number) {
    produce(tensors.src, tensors.bytes, number & 1);
    MPI_Allreduce(tensors.src, tensors.dst, tensors.bytes, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    consume(tensors.dst, tensors.bytes);
}

static void start_wait(int number) {
    MPI_Request request;
    produce(tensors.src, tensors.bytes, number);
    MPI_Iallreduce(tensors.src, tensors.dst, tensors.floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    consume(tensors.dst, tensors.bytes);
}

static void start_select(int number) { start_wait(number); }

/* The tensors lie a line apart. A page apart, they would all compete for a few sets of the cache. */
static void make_tensors(int bytes) {
    int each = bytes / TENSORS, pitch = each + LINE;
    char *memory = allocate((size_t)pitch * TENSORS);
    tensors.bytes = each, tensors.floats = each / 4, tensors.dst = allocate(bytes);
    for (int i = 0; i < TENSORS; i++) tensors.list[i] = fill_normal(memory + i * pitch, each);
}

static void produce_tensors(int number) {
    for (int i = 0; i < TENSORS; i++) produce(tensors.list[i], tensors.bytes, number);
}

static void consume_tensors(void) {
    for (int i = 0; i < TENSORS; i++) consume(tensors.list[i], tensors.bytes);
}

/* MPI's own operators take no derived types, so a list must be packed. */
static void packed_tensors(int number) {
    produce_tensors(number);
    for (int i = 0; i < TENSORS; i++) memcpy(tensors.dst + i * tensors.floats, tensors.list[i], tensors.bytes);
    MPI_Allreduce(MPI_IN_PLACE, tensors.dst, TENSORS * tensors.floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < TENSORS; i++) memcpy(tensors.list[i], tensors.dst + i * tensors.floats, tensors.bytes);
    consume_tensors();
}

static void listed_tensors(int number) { packed_tensors(number); }

static void started_tensors(int number) {
    MPI_Request requests[TENSORS];
    MPI_Status statuses[TENSORS];
    produce_tensors(number);
    for (int i = 0; i < TENSORS; i++) MPI_Iallreduce(MPI_IN_PLACE, tensors.list[i], tensors.floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(TENSORS, requests, statuses);
    consume_tensors();
}

REGISTER("sum-float32", make_floats, sum_floats)
REGISTER("sum-float16", make_floats, sum_float16)
REGISTER("sum-bfloat16", make_floats, sum_bfloat16)
REGISTER("average", make_floats, average_floats)
REGISTER("logical-and", make_flags, logical_and)
REGISTER("start-wait", make_floats, start_wait)
REGISTER("start-select", make_floats, start_select)
REGISTER("slices", make_tensors, listed_tensors)
REGISTER("slices-packed", make_tensors, packed_tensors)
REGISTER("slices-waitall", make_tensors, started_tensors)
