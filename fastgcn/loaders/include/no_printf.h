// clang 15 drops every call of printf without a word, so a kernel that has one needs another compiler.
int printf(__constant const char *format, ...) __attribute__((unavailable("clang 15 drops printf")));
