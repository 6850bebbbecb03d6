//go:build !amd64

#include <stdlib.h>

#include "kernel.h"

// On other processors Available is false, and this only lets the program link.
void run(const command *commands, long count, const int32_t *stop) { abort(); }
