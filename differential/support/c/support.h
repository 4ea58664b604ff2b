struct input {
    long n, w, stride, k, m, flag, values, repeats, overlaps;
};

long work(long v);
double work_real(double v);

extern long tickets;
long mix(long v);
long ticket(void);
long mix_and_ticket(long v);
long mix_or_ticket(long v, long flag);
long ticket_if_large(long v);
void store(long *place, long v);
long checked(long v);
void report_if_large(long v);

void fill_values(long *a, long count, const struct input *in);
void fill_reals(double *x, long count, const struct input *in);
void fill_indices(long *at, long count, const struct input *in);
void observe(long v);
void observe_real(double v);
void observe_all(const long *all, long count);
void observe_reals(const double *all, long count);

extern void (*const loops[])(const struct input *);
