ADVISOR ?= advisor
CFLAGS ?= -O2 -g

nbody: nbody.c
	$(CC) $(CFLAGS) -I"$$($(ADVISOR) include-dir)" nbody.c -o nbody -lm
