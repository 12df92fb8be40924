/* Lists the operations, so that method names can be checked and enumerated. */
#include "core/plan.h"

const gn_operation *const gn_operations[] = {
    NULL,
};
