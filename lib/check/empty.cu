/* The kernel with which the check tries NVRTC on a machine without a card. */
// compile-check: 50-999

extern "C" __global__ void empty()
{
}
