/* A process for the check to examine: says that it runs, and waits for its input to end. */
#include <unistd.h>

int main(void)
{
    char byte = '\n';
    return write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
}
