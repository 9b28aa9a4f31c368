# Exact nearest neighbours. Whatever a screen does not rule out is measured directly, in float64,
# and always by `measure`: the answer does not depend on the screen, the batch or the threads.

cdef enum:
    QUERY_GROUP = 32 * TILE_ROWS  # queries that share one pass over the gallery

cdef double TASK_WORK = 1e9  # at most, even if nothing is ruled out: Ctrl-C waits for a task
cdef double MAGNIFICATION = 2.0 ** 600  # no difference this much larger underflows when squared

cdef struct Neighbour:
    double distance
    double magnified  # the distance times MAGNIFICATION^2 if it is TINY, to break false ties
    index number

cdef struct Runs:
    double query[RUN]
    double vector[RUN]

cdef struct Search:
    Matrix queries, vectors
    const Encoding* screen  # or NULL
    Encoding coded_queries
    Neighbour* heaps        # k for each part and each query's place, farthest first
    index k, group_size, parts
    index first_panel, last_panel


cdef inline bint is_nearer(Neighbour a, Neighbour b) noexcept nogil:
    if a.distance != b.distance:
        return a.distance < b.distance
    if a.magnified != b.magnified:
        return a.magnified < b.magnified
    return a.number < b.number


cdef void replace_farthest(Neighbour* heap, index size, Neighbour new) noexcept nogil:
    cdef index slot = 0, child = 1
    while child < size:
        if child + 1 < size and is_nearer(heap[child], heap[child + 1]):
            child += 1
        if not is_nearer(new, heap[child]):
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = new


cdef double magnified_distance(const Search* job, index query, index number) noexcept nogil:
    cdef double total = 0, difference
    cdef index j
    for j in range(job.vectors.cols):
        difference = (
            read_entry(&job.queries, job.queries.kind, query, j)
            - read_entry(&job.vectors, job.vectors.kind, number, j)
        ) * MAGNIFICATION
        total += difference * difference
    return total


cdef void measure(
    const Search* job, index query, index number, Neighbour* heap, Runs* scratch
) noexcept nogil:
    cdef Neighbour found = Neighbour(0, 0, number)
    cdef index first, count
    for first from 0 <= first < job.vectors.cols by RUN:
        count = min(RUN, job.vectors.cols - first)
        found.distance += sum_over(
            run_of(&job.queries, query, first, count, scratch.query),
            run_of(&job.vectors, number, first, count, scratch.vector),
            count, True,
        )
    # No higher number can beat k exact matches, so their many copies need no second look.
    if found.distance < TINY and is_nearer(Neighbour(0, 0, number), heap[0]):
        found.magnified = magnified_distance(job, query, number)
        found.distance = found.magnified / MAGNIFICATION / MAGNIFICATION
    if is_nearer(found, heap[0]):
        replace_farthest(heap, job.k, found)


cdef bint screen_strip(
    const Search* job, index top, index rows, index panel, const int32_t* allowances,
    index* first_test, int32_t* bounds,
) noexcept nogil:
    """Whether any pair survives. Tests cost time, so they start about where recent tiles ended."""
    cdef const int32_t* queries = panel_of(&job.coded_queries, top // TILE_ROWS)
    cdef const int32_t* vectors = panel_of(job.screen, panel)
    cdef index stages = job.screen.stages, first = first_test[0], last
    if rows == 1:
        last = screen_tile(queries, vectors, stages, first, allowances, 1, bounds)
    else:
        last = screen_tile(queries, vectors, stages, first, allowances, TILE_ROWS, bounds)
    first_test[0] = max(0, min(first + 1, last - 1))
    return last == stages


cdef void measure_survivors(
    const Search* job, index query, index panel, const int32_t* bounds, int32_t* allowed,
    Neighbour* heap, Runs* scratch,
) noexcept nogil:
    cdef index first = panel * SCREEN_PANEL, count = min(SCREEN_PANEL, job.vectors.rows - first)
    cdef index left, j, number
    for left from 0 <= left < count by FLOAT_LANES:
        if not all_negative(splat_word(allowed[0]) - load_words(bounds + left)):
            for j in range(left, min(left + FLOAT_LANES, count)):
                if bounds[j] <= allowed[0]:
                    number = job.screen.order[first + j] if job.screen else first + j
                    measure(job, query, number, heap, scratch)
                    if job.screen:
                        allowed[0] = allowance(job.screen, heap[0].distance)


cdef inline index query_at(const Search* job, index place) noexcept nogil:
    return job.coded_queries.order[place] if job.screen else place


cdef int search_part(void* context, index task, Worker* worker) except -1 nogil:
    """Search one part of the panels for one group of queries."""
    cdef Search* job = <Search*>context
    cdef index part = task % job.parts, first = task // job.parts * job.group_size
    cdef index count = min(job.group_size, job.queries.rows - first), i, top, rows, panel
    cdef index panels = job.last_panel - job.first_panel
    cdef Neighbour* heaps = job.heaps + (part * job.queries.rows + first) * job.k
    cdef index first_tests[QUERY_GROUP]  # of the strip that starts at each query
    cdef int32_t allowances[QUERY_GROUP]
    cdef int32_t bounds[TILE_ROWS][SCREEN_PANEL]
    memset(bounds, 0, sizeof(bounds))  # without a screen, every pair survives
    memset(allowances, 0, sizeof(allowances))
    memset(first_tests, 0, sizeof(first_tests))
    for i in range(round_up(count, TILE_ROWS) if job.screen else 0):
        allowances[i] = allowance(job.screen, heaps[i * job.k].distance) if i < count else NOWHERE
    for panel in range(
        job.first_panel + panels * part // job.parts,
        job.first_panel + panels * (part + 1) // job.parts,
    ):
        for top from 0 <= top < count by TILE_ROWS:
            rows = min(TILE_ROWS, count - top)
            if job.screen and not screen_strip(
                job, first + top, rows, panel, allowances + top, first_tests + top, bounds[0]
            ):
                continue
            for i in range(top, top + rows):
                measure_survivors(
                    job, query_at(job, first + i), panel, bounds[i - top], allowances + i,
                    heaps + i * job.k, <Runs*>worker.scratch,
                )
    return 0


cdef int search_panels(Search* job, Worker* worker) except -1 nogil:
    cdef index tasks = ceil_div(job.queries.rows, job.group_size) * job.parts
    cdef index panels = ceil_div(job.vectors.rows, SCREEN_PANEL)
    cdef double panel_work = (job.group_size + TILE_ROWS) * SCREEN_PANEL * (job.vectors.cols + 32.0)
    cdef index at_once = job.parts * (1 + <index>(TASK_WORK / panel_work))
    job.last_panel = 0
    while job.last_panel < panels:
        job.first_panel, job.last_panel = job.last_panel, min(job.last_panel + at_once, panels)
        parallel_for(
            search_part, job, tasks, panel_work * min(at_once, panels) * tasks / job.parts, worker
        )
    return 0


cdef int sort_neighbours(void* context, index query, Worker* worker) except -1 nogil:
    """Merge a query's heaps into the first, and heapsort that, nearest first."""
    cdef Search* job = <Search*>context
    cdef Neighbour* heap = job.heaps + query * job.k
    cdef Neighbour other
    cdef index part, i
    for part in range(1, job.parts):
        for i in range(job.k):
            other = heap[part * job.queries.rows * job.k + i]
            if is_nearer(other, heap[0]):
                replace_farthest(heap, job.k, other)
    for i in range(job.k - 1, 0, -1):
        other, heap[i] = heap[i], heap[0]
        replace_farthest(heap, i, other)
    return 0


def search(queries, vectors, Screen screen, distances, numbers):
    cdef Search job
    cdef Caller caller = Caller()
    job.queries, job.vectors = view(queries), view(vectors)
    job.screen, job.k = NULL, numbers.shape[1]
    cdef index m = job.queries.rows, team = caller.worker.team_size, i, at
    cdef double* found_distances = output(distances, m * job.k)
    cdef int64_t* found_numbers = <int64_t*>output(numbers, m * job.k)
    if m == 0:
        return
    if screen is not None:
        job.screen, job.coded_queries = &screen.code, screen.code
        job.coded_queries.vectors, job.coded_queries.width = view(queries, screen.centre), TILE_ROWS
        encode(&job.coded_queries, caller)
    # Threads share out the queries if there are enough of them, and otherwise the gallery.
    cdef index groups = ceil_div(m, QUERY_GROUP)
    if m >= 4 * TILE_ROWS * team:
        groups = round_up(groups, team)
    job.group_size = min(m, round_up(ceil_div(m, groups), TILE_ROWS))
    job.parts = min(ceil_div(team, groups), ceil_div(job.vectors.rows, SCREEN_PANEL + 16 * job.k))
    job.heaps = <Neighbour*>caller.allocate(3 * job.parts * m * job.k)
    with nogil:
        for i in range(job.parts * m * job.k):
            job.heaps[i] = Neighbour(INFINITY, 0, job.vectors.rows)
        search_panels(&job, &caller.worker)
        parallel_for(sort_neighbours, &job, m, 256.0 * m * job.k, &caller.worker)
        for i in range(m * job.k):
            at = query_at(&job, i // job.k) * job.k + i % job.k
            found_distances[at], found_numbers[at] = job.heaps[i].distance, job.heaps[i].number
