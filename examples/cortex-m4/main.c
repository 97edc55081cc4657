/* Reads a digit on a bare-metal Cortex-M4, with the C that `onnx-run compile` makes of models/digits.onnx. */
#include "board.h"
#include "digits.h"

enum { SIDE = 28, CLASSES = 10 };

/* In place of a camera. Each character is two pixels by two. */
static const char *const picture[SIDE / 2] = {
    "..............", //
    "....######....", //
    "...##....##...", //
    ".........##...", //
    ".........##...", //
    "........##....", //
    ".....####.....", //
    "........##....", //
    ".........##...", //
    ".........##...", //
    "...##....##...", //
    "....######....", //
    "..............", //
    "..............", //
};

static char arena[DIGITS_ARENA_BYTES];
static float image[SIDE][SIDE], probabilities[CLASSES];

int main(void) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            image[y][x] = picture[y / 2][x / 2] == '#';

    if (digits_run((const void *[]){image}, (void *[]){probabilities}, arena) != 0)
        return 1;

    for (int digit = 0; digit < CLASSES; digit++) {
        char line[] = "0: 0.000000\n";
        line[0] += digit;
        int millionths = (int)(probabilities[digit] * 1e6F + 0.5F);
        for (char *place = line + 10; millionths; place -= 1 + (place[-1] == '.'), millionths /= 10)
            *place += millionths % 10;
        board_print(line);
    }
    return 0;
}
