ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
NEW_ENOUGH := -c 'import sys; sys.version_info >= (3, 11) or sys.exit("MetaXFam needs Python 3.11 or newer, not %d.%d. Try: make PYTHON=python3.12" % sys.version_info[:2])'

.PHONY: run test test-windows bench results requirements venv

run: .venv/run-ready
	$(BIN)/metaxfam $(ARGS)

# Both cores are busy, so further threads would only spin.
test: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m compileall -q metaxfam_core pages
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# Not part of CI. It needs wine and micromamba, and takes some minutes.
test-windows: .venv/test-ready
	sh scripts/test_windows.sh

bench: .venv/bench-ready
	$(BIN)/python -m benchmarks $(ARGS)

# Rebuilds metaxfam_core/storage/shipped/. It resumes from the fits in build/results.
results: .venv/run-ready
	METAXFAM_HOME=build/results $(BIN)/python -m scripts.ship_results

requirements: .venv/run-ready
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra test --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --quiet -o requirements.txt

# A .venv that an older Python made is made again.
venv:
	@$(BIN)/python $(NEW_ENOUGH) 2>/dev/null || \
		{ $(PYTHON) $(NEW_ENOUGH) && $(PYTHON) -m venv --clear .venv; }

.venv/run-ready: pyproject.toml requirements.txt | venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	touch $@

.venv/%-ready: pyproject.toml requirements.txt | venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[$*]"
	touch $@
