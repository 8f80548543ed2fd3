#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace tracegap {

/// A problem that the caller can put right. The message gives the fault and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Work was given up because its run had been told to stop, or had run out of time.
class Abandoned : public Error {
 public:
  using Error::Error;
};

/// A fault in an input file. `what()` reads "file:line: message".
class InputError : public Error {
 public:
  InputError(std::string file, std::size_t line, const std::string& message);

  [[nodiscard]] const std::string& file() const { return file_; }
  /// Counts from 1. It is 0 where the fault is with the file as a whole.
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  std::string file_;
  std::size_t line_;
};

}  // namespace tracegap
