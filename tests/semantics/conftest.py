def pytest_addoption(parser):
    parser.addoption("--full-jit", action="store_true", help="run every opcode case on the JIT too")
