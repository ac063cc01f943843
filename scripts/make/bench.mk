# `sudo make bench`, or part of it: `sudo make bench BENCH="sample compiler --rounds 3"`.
.PHONY: bench
bench: all static
	scripts/install-packages test bench
	scripts/fetch-kernels
	scripts/fetch-otlp-reader
	PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 tests/bench/run.py $(BENCH)
