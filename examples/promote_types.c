/* Prints the common type of the types that are named: promote_types uint64 int8 float16. A number stands for
 * a literal. */
#include <onnxrun/onnxrun.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TYPES = 16 };

static orun_type type_of(const char *word) {
    if (strspn(word, "-0123456789.") < strlen(word))
        return orun_type_from_name(word);
    return strchr(word, '.') ? ORUN_WEAK_FLOAT : ORUN_WEAK_INT;
}

int main(int count, char **arguments) {
    if (count > 1 + MOST_TYPES) {
        fprintf(stderr, "usage: promote_types [TYPE | NUMBER]..., at most %d\n", MOST_TYPES);
        return 2;
    }
    orun_type types[MOST_TYPES], result;
    for (int i = 1; i < count; i++)
        types[i - 1] = type_of(arguments[i]);
    orun_error error;
    if (orun_result_type(types, (size_t)count - 1, &result, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    puts(orun_type_name(result));
    return 0;
}
