def pytest_generate_tests(metafunc):
    if runs := getattr(metafunc.function, "bench_runs", None):
        metafunc.parametrize(("target", "engine"), list(runs(metafunc.config.getoption("--full-jit"))))
