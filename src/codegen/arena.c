/* Lays out the arena of a script. With time to spare, it places the largest regions first, which leaves fewer
 * gaps than a session's planner does. */
#include "codegen/script.h"

#include <stdlib.h>

static void note_uses(const struct script *script) {
    for (size_t at = 0; at < script->statements.count; at++) {
        const struct statement *statement = &script->statements.items[at];
        for (int i = 0; i < statement->place_count; i++) {
            struct region *region = statement->places[i].region;
            if (!region)
                continue;
            region->first = region->used ? region->first : at;
            region->last = at;
            region->used = true;
        }
    }
}

/* What is in use both within a loop and outside it must last through every turn. */
static void span_loop(const struct script *script, size_t start, size_t end) {
    for (size_t i = 0; i < script->regions.count; i++) {
        struct region *region = script->regions.items[i];
        if (region->first < start && region->last >= start && region->last < end)
            region->last = end;
        if (region->first > start && region->first < end && region->last > end)
            region->first = start;
    }
}

static void span_loops(const struct script *script) {
    const struct statement *statements = script->statements.items;
    for (size_t start = 0; start < script->statements.count; start++) {
        size_t end = start;
        if (statements[start].verb != VERB_LOOP)
            continue;
        while (statements[end].verb != VERB_END || statements[end].loop != statements[start].loop)
            end++;
        span_loop(script, start, end);
    }
}

/* Until they are placed, positions hold the order of making, which settles ties. */
static int larger_first(const void *left, const void *right) {
    const struct region *a = *(struct region *const *)left, *b = *(struct region *const *)right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1)
                                : (a->position > b->position) - (a->position < b->position);
}

/* Puts the last of some regions in the lowest gap, and moves it up among the others, which are in order of
 * position. */
static void place_last(struct region **regions, size_t last, size_t alignment) {
    struct region *region = regions[last];
    region->position = 0;
    for (size_t i = 0; i < last && regions[i]->position < region->position + region->bytes; i++) {
        size_t end = align_up(regions[i]->position + regions[i]->bytes, alignment);
        if (regions[i]->first <= region->last && region->first <= regions[i]->last && end > region->position)
            region->position = end;
    }
    for (; last && regions[last - 1]->position > region->position; last--)
        regions[last] = regions[last - 1];
    regions[last] = region;
}

void script_place(struct job *job, struct script *script, size_t alignment) {
    note_uses(script);
    span_loops(script);
    struct region **in_arena = JOB_NEW(job, struct region *, script->regions.count);
    size_t count = 0, constants = 0;
    for (size_t i = 0; i < script->regions.count; i++) {
        struct region *region = script->regions.items[i];
        if (region->used && region->kind == REGION_CONSTANT)
            region->position = constants++;
        if (region->used && region->kind == REGION_ARENA) {
            region->position = count;
            in_arena[count++] = region;
        }
    }
    qsort((void *)in_arena, count, sizeof *in_arena, larger_first);
    for (size_t i = 0; i < count; i++) {
        const struct region *region = in_arena[i];
        place_last(in_arena, i, region->is_scratch ? MEMORY_ALIGNMENT : alignment);
        if (region->position + region->bytes > script->arena_bytes)
            script->arena_bytes = region->position + region->bytes;
    }
}
