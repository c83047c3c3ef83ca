MODULE_big = fuzzy
OBJS = fuzzy.o

PGXS := $(shell pg_config --pgxs)
include $(PGXS)
