/* Prints a report for people. */
#ifndef CONFIG_PRINT_H
#define CONFIG_PRINT_H

#include <gpunn/check.h>

void print_report(const gpunn_report *report);

/* The verdict, and the first error with its fix. */
void print_brief(const gpunn_report *report);

#endif
