# make study [PRESET=sample|tiny-imagenet|paper] [DATA=path] [OUT=folder] [ARGS="--seeds 0"]

PYTHON ?= python$(shell cat .python-version)
# These come from the command line only: clusters often export a DATA of their own.
PRESET := sample
CASE := study
DATA :=
OUT :=
ARGS :=
BIN := .venv/bin
export TRANSFERABILITY_DATA ?= $(CURDIR)/data/cache

STUDY_OUT = $(or $(OUT),out/$(PRESET))
DATA_OPTION = $(if $(DATA),--data "$(DATA)")

.PHONY: study figures test check bench splits

study: .venv/installed
	@$(BIN)/transferability study --preset "$(PRESET)" $(DATA_OPTION) --out "$(STUDY_OUT)" $(ARGS)

# Redraws the study in OUT. Without OUT: every study and sweep under out/ and figures/.
figures: .venv/installed
	@for table in $(if $(OUT),"$(OUT)/results.csv",$(wildcard out/*/results.csv figures/*/results.csv)); do \
		$(if $(OUT),,head -n 1 "$$table" | grep -q treatment || continue;) \
		$(BIN)/transferability figures "$$table" --out "$$(dirname "$$table")" || exit; \
	done

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev $(if $(filter methods,$(CASE)),.venv/peers/installed) $(if $(filter deep,$(CASE)),.venv/installed-skada)
	@$(BIN)/python -m tests.speed.$(CASE) $(DATA_OPTION) --out "$(or $(OUT),out/bench)" $(ARGS)

splits: .venv/installed
	$(BIN)/python data/build_classes.py $(ARGS)

$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is missing. Install it, or give its path as PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable . >&2
	@touch $@

# The peers live apart: adapt brings TensorFlow, which POT would then import in every run of ours.
.venv/peers/installed: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --group peers >&2
	@touch $@

.venv/installed-skada: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[bench-deep]" >&2
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[dev]" >&2
	@touch $@ .venv/installed
