/* Multiplies two matrices on the default device, and fails unless the product is right. */
#include <gpunn.h>

#include <stdio.h>
#include <string.h>

int main(void)
{
    static const float inputs[] = {1, 2, 3, 4, 5, 6, 7, 8};
    static const float wanted[] = {19, 22, 43, 50};
    gpunn_context *context = NULL;
    void *memory = NULL;
    int wrong = gpunn_context_create(NULL, NULL, &context) ||
                gpunn_memory_allocate_pinned(context, sizeof inputs + sizeof wanted, &memory);
    if (!wrong) {
        float *data = memcpy(memory, inputs, sizeof inputs);
        gpunn_tensor a = gpunn_tensor_matrix(data, GPUNN_F32, 2, 2);
        gpunn_tensor b = gpunn_tensor_matrix(data + 4, GPUNN_F32, 2, 2);
        gpunn_tensor c = gpunn_tensor_matrix(data + 8, GPUNN_F32, 2, 2);
        float got[4];
        wrong = gpunn_gemm(context, NULL, &a, &b, &c) ||
                gpunn_memory_transfer(context, c.data, sizeof got, got);
        for (int i = 0; i < 4 && !wrong; i++)
            wrong = got[i] != wanted[i];
        gpunn_memory_free(context, memory);
    }
    if (wrong)
        fprintf(stderr, "no right product. %s\n", gpunn_last_error());
    else
        printf("the product is right on %s\n", gpunn_context_device(context));
    gpunn_context_destroy(context);
    return wrong;
}
