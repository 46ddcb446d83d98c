PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint bench pictures

demo: .venv/installed
	mkdir -p .demo
	$(BIN)/ftree fit sample_data/predictors.csv sample_data/oil.csv --type blend -o .demo/oil.json
	$(BIN)/ftree predict .demo/oil.json sample_data/new_wells.csv --quantiles 0.1,0.9 -o .demo/forecast.csv
	head -n 5 .demo/forecast.csv

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# TOPICS picks benchmarks; DATA is a folder of data sets to measure accuracy on.
DATA ?= sample_data
bench: .venv/installed-bench
	$(BIN)/python -m compileall -q ftree_cli
	$(BIN)/python -m tests.bench $(TOPICS) --data $(DATA)

pictures: .venv/installed
	$(BIN)/ftree fit sample_data/predictors.csv sample_data/oil.csv --max-depth 2 -q -o - \
		| $(BIN)/ftree show - --plot docs/tree.png
	$(BIN)/ftree fit sample_data/predictors.csv sample_data/oil.csv --type blend -q -o - \
		| $(BIN)/ftree predict - sample_data/new_wells.csv --quantiles 0.1,0.9 \
			--actual sample_data/new_oil.csv --plot docs/forecast.png -o /dev/null

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# RuleFit's peers need an older Python and scikit-learn. Without them their rows are left out.
# imodels imports six, and adelie IPython, without declaring it.
PEER_PYTHON ?= python3.12
.venv/installed-bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	-$(PEER_PYTHON) -m venv .venv/peers \
		&& .venv/peers/bin/pip install --quiet adelie imodels ipython lightgbm 'scikit-learn<1.10' six
	touch $@
