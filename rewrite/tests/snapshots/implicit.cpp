// Code that runs with no call to show it.
#include <vector>
static long out[4096], next_id;

struct Base {
    long id;
    Base() : id(next_id++) {}
};
struct Derived : Base {
    int value;
    Derived(int value) : value(value) {}
};
struct Defaulted {
    long id = next_id++;
};

void base_constructor(int n) {
    for (int i = 0; i < n; i++) out[i] = Derived(i).id; // loop
}

void elements(int n) {
    for (int i = 0; i < n; i++) out[i] = std::vector<Base>(3)[1].id; // loop
}

void default_member(int n) {
    for (int i = 0; i < n; i++) { // loop
        Defaulted made;
        out[i] = made.id;
    }
}

static long tag(int value, long id = next_id++) { return value + id; }

void default_argument(int n) {
    for (int i = 0; i < n; i++) out[i] = tag(i); // loop
}

struct Counter {
    long count = 0;
    long take(int) { return count++; }
};

void member_pointer(Counter &counter, int n) {
    long (Counter::*method)(int) = &Counter::take;
    for (int i = 0; i < n; i++) out[i] = (counter.*method)(i); // loop
}

void numbers_only(int n) {
    for (int i = 0; i < n; i++) out[i] = std::vector<long>(3, i)[1]; // loop
}
