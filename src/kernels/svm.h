/* The two hot loops of a support vector machine, in float32. */
#ifndef KERNELS_SVM_H
#define KERNELS_SVM_H

#include "kernels/isa.h"

/* Support vectors are packed into panels of this many, each a dense [features, SVM_PANEL] matrix. */
enum { SVM_PANEL = 64 };

/* Each of some rows of features, with each support vector. */
struct pairing {
    float *results; /* [rows, vectors] */
    const float *x; /* [rows, features] */
    const float *panels;
    int64_t rows, features;
    int64_t vectors; /* with those that pad the last panel */
};

struct svm_functions {
    void (*products)(const struct pairing *pairing);

    /* Squared. They are summed from differences: by way of products, those of near points would cancel. */
    void (*distances)(const struct pairing *pairing);

    float (*dot)(const float *a, const float *b, int64_t count);
};

#endif
