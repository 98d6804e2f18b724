PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint soak bench programs

demo: .venv/lab
	@tools/install-programs ip
	$(BIN)/fanetd lab rural --seconds 120

# Three workers on two cores, since a test that flies in real time mostly waits.
test: .venv/dev programs
	$(BIN)/pytest --numprocesses 3

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# About 45 minutes. The container and Arm tests need root.
soak: .venv/dev programs
	FANETD_SOAK=1 $(BIN)/pytest --numprocesses 2 -rP -m slow tests/soak
	FANETD_FUZZ=1000000 $(BIN)/pytest --numprocesses 2 -k fuzz
	@tools/install-programs debootstrap systemd-nspawn qemu-system-aarch64 qemu-aarch64-static cpio
	$(BIN)/pytest -m slow --ignore tests/soak

# About two hours on two cores. TABLES="ns3 scale" measures only those.
bench: .venv/lab
	@tools/install-programs ip babeld bird batmand g++ libns3-dev libgsl-dev
	$(BIN)/python -m benchmarks $(TABLES)

programs:
	@tools/install-programs ip ping pgrep iperf3 babeld bird batmand chromium mosquitto \
		gcc g++ libns3-dev libgsl-dev git nft iptables systemd-analyze

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/lab .venv/dev: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$*]"
	@touch $@
