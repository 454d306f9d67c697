PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NEWEST ?= python3.15
OLDEST_TESTS ?= tests/browser tests/stops tests/detect
UV_PIP := $(BIN)/uv pip
FRAMEWORKS := 'crawlee[playwright]' patchright selenium pytest-playwright \
	pytest-playwright-asyncio pexpect pytest-timeout pytest-xdist
BIOME := npx --yes @biomejs/biome@2.6.11

# Two browsers can starve each other of a small machine, so what fails runs once more, alone.
pytest = $(1)/bin/python -m pytest -n 2 $(2) || $(1)/bin/python -m pytest --last-failed $(2)

.PHONY: demo test test-core test-frameworks test-oldest test-prompt lint browser

demo: $(VENV)/.installed
	$(BIN)/browser-debugger demo

test: test-core test-frameworks

test-core: $(VENV)/.installed-dev browser
	$(call pytest,$(VENV),--ignore tests/integrations)

# browser-use pins its dependencies exactly, so it gets an environment of its own.
test-frameworks: $(VENV)-frameworks/.installed browser
	$(call pytest,$(VENV)-frameworks,-p no:playwright -p no:playwright-asyncio tests/integrations)

# This fails if installing us beside the newest browser-use would move it, or break its pins.
$(VENV)-frameworks/.installed: pyproject.toml $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV_PIP) install --quiet --python $(@D) browser-use
	$(UV_PIP) freeze --python $(@D) | grep -x 'browser-use==.*' > $(@D)/newest
	$(UV_PIP) install --quiet --compile-bytecode --python $(@D) --editable '.[all]' browser-use \
		$(FRAMEWORKS)
	$(UV_PIP) freeze --python $(@D) | grep -xFf $(@D)/newest
	$(UV_PIP) check --python $(@D)
	@touch $@

# The browser tests again, on the oldest Playwright that pyproject.toml allows.
test-oldest: $(BIN)/pip
	$(PYTHON) -m venv $(VENV)-oldest
	$(VENV)-oldest/bin/pip install --quiet --disable-pip-version-check --editable . \
		playwright==1.50.0 pexpect pillow pytest pytest-timeout pytest-xdist
	$(VENV)-oldest/bin/python -m pytest -n 2 $(OLDEST_TESTS)

# The prompt's tests on another Python: make test-prompt NEWEST=python3.15
test-prompt:
	$(NEWEST) -m venv $(VENV)-newest
	$(VENV)-newest/bin/pip install --quiet --disable-pip-version-check --editable . \
		pexpect pytest pytest-timeout pytest-xdist
	$(VENV)-newest/bin/python -m pytest -n 2 tests/stops/test_prompt.py

bench: $(VENV)/.installed-dev browser
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIOME) ci --error-on-warnings .
	$(BIN)/mypy
	$(BIN)/lint-imports

browser: $(VENV)/.installed
	$(BIN)/python -m browser_debugger.browser.chromium

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Python 3.11 or newer is needed. Name one: make PYTHON=python3.12' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
