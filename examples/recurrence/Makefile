CFLAGS ?= -O2 -g

recurrence: recurrence.c
	$(CC) $(CFLAGS) recurrence.c -o recurrence -lm
