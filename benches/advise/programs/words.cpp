// Counts the words of many documents.
#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

static std::vector<std::string> split(const std::string &text) {
    std::vector<std::string> words(1);
    for (char c : text) {
        if (std::isalpha(c))
            words.back() += std::tolower(c);
        else if (!words.back().empty())
            words.emplace_back();
    }
    return words;
}

int main(int argc, char **argv) {
    std::mt19937 random(1);
    std::string source;
    while (source.size() < 100000) source += "aBcd  ,E"[random() % 8];
    std::vector<std::string> documents;
    for (int i = 0; i < (argc > 1 ? std::stoi(argv[1]) : 10); i++)
        documents.push_back(source.substr(random() % 90000, 10000));

    std::unordered_map<std::string, long> counts;
    //+ #pragma omp parallel
    //+ {
    //+ std::unordered_map<std::string, long> own;
    //+ #pragma omp for
    for (const auto &document : documents) {
        for (const auto &word : split(document)) counts[word]++; //-
        //+ for (const auto &word : split(document)) own[word]++;
    }
    //+ #pragma omp critical
    //+ for (const auto &[word, count] : own) counts[word] += count;
    //+ }

    for (const auto &[word, count] : std::map<std::string, long>(counts.begin(), counts.end()))
        if (word.size() == 2) std::printf("%s %ld\n", word.c_str(), count);
}
