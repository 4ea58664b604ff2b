// Spheres with shadows and reflections, written as a PPM image.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

struct Vec {
    double x, y, z;
    Vec operator+(const Vec &o) const { return {x + o.x, y + o.y, z + o.z}; }
    Vec operator-(const Vec &o) const { return {x - o.x, y - o.y, z - o.z}; }
    Vec operator*(double s) const { return {x * s, y * s, z * s}; }
    double dot(const Vec &o) const { return x * o.x + y * o.y + z * o.z; }
    Vec unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

struct Sphere {
    Vec centre, colour;
    double radius;

    double hit(const Vec &from, const Vec &direction) const {
        Vec offset = centre - from;
        double along = offset.dot(direction);
        double inside = radius * radius - offset.dot(offset) + along * along;
        return inside < 0 ? -1 : along - std::sqrt(inside);
    }
};

class Scene {
    std::vector<Sphere> spheres;

    const Sphere *nearest(const Vec &from, const Vec &direction, double &distance) const {
        const Sphere *found = nullptr;
        distance = 1e30;
        for (const auto &sphere : spheres) {
            double t = sphere.hit(from, direction);
            if (t > 1e-6 && t < distance) {
                distance = t;
                found = &sphere;
            }
        }
        return found;
    }

public:
    void add(const Sphere &sphere) { spheres.push_back(sphere); }

    Vec trace(const Vec &from, const Vec &direction, int depth) const {
        double distance;
        const Sphere *sphere = nearest(from, direction, distance);
        if (!sphere || depth > 4) return {0.2, 0.3, 0.5};
        Vec point = from + direction * distance;
        Vec normal = (point - sphere->centre).unit(), light = Vec{1, 2, -1}.unit();
        double lit = nearest(point, light, distance) ? 0 : std::max(0.0, normal.dot(light));
        Vec mirrored = direction - normal * (2 * direction.dot(normal));
        return sphere->colour * (0.6 * lit) + trace(point, mirrored, depth + 1) * 0.4;
    }
};

int main(int argc, char **argv) {
    const int size = argc > 1 ? std::stoi(argv[1]) : 100;
    Scene scene;
    for (int i = 0; i < 600; i++)
        scene.add({{i % 25 - 12.0, std::sin(i) - 3, 8.0 + i / 25}, {i % 3 / 2.0, i % 5 / 4.0, 0.5}, 0.45});

    std::vector<Vec> pixels(size * size);
    //+ #pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < size; ++y)
        for (int x = 0; x < size; ++x) {
            Vec direction{x / double(size) - 0.5, 0.3 - y / double(size), 1};
            pixels[y * size + x] = scene.trace({0, 0, 0}, direction.unit(), 0);
        }

    std::cout << "P6\n" << size << ' ' << size << "\n255\n";
    for (const Vec &pixel : pixels)
        std::cout << char(255 * pixel.x) << char(255 * pixel.y) << char(255 * pixel.z);
}
