from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

# Started first, so that the two cores finish together.
SLOWEST = (
    "h-benchmark",
    "a-claims",
    "i-diagnostics",
    "test_fit.py",
    ".ipynb",
    "tests/site",
    "tests/execution",
    "tests/checks",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: next((k for k, name in enumerate(SLOWEST) if name in item.nodeid), 99))
