long work(long v) { return v; }

double work_real(double v) { return v; }
