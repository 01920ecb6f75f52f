extern "C" void work();

int main() { work(); }
