// For the tests that need a program with no CUDA in it.
int main() { return 0; }
