/* An ordinary OpenMP program, which prints what it computed on the devices. */
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };
int factor = 2;
#pragma omp declare target(factor)

int main(void) {
  int x[N], is_on_host = 1;
  long sum = 0;
  for (int i = 0; i < N; i++) x[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(from : is_on_host)
  for (int i = 0; i < N; i++) {
    sum += x[i];
    if (!i) is_on_host = omp_is_initial_device();
  }
  printf("sum %ld on the %s\n", sum, is_on_host ? "host" : "device");

  factor = 3;
#pragma omp target update to(factor)
#pragma omp target data map(x)
  {
#pragma omp target parallel for nowait depend(out : x)
    for (int i = 0; i < N; i++) x[i] *= factor;
#pragma omp target parallel for nowait depend(inout : x)
    for (int i = 0; i < N; i++) x[i] += 1;
#pragma omp taskwait
  }
  printf("last %d\n", x[N - 1]);

  int *first = omp_target_alloc(sizeof x, 0), *second = omp_target_alloc(sizeof x, 1), seen = 0;
  omp_target_memcpy(first, x, sizeof x, 0, 0, 0, omp_get_initial_device());
  omp_target_memcpy(second, first, sizeof x, 0, 0, 1, 0);
#pragma omp target device(1) is_device_ptr(second) map(from : seen)
  seen = second[10] + omp_get_device_num();
  printf("seen %d on %d devices\n", seen, omp_get_num_devices());
}
