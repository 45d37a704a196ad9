struct ssl_ctx_st;

// cpprestsdk calls this for each connection, which parses the system's CA bundle at 30 ms a time, and then
// crdsync replaces the result. The program's definition wins over OpenSSL's. The library leaves that choice
// to its host, and wherever crdsync wants the system's CAs it loads them by another call.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int SSL_CTX_set_default_verify_paths(ssl_ctx_st* /*context*/) {
  return 1;
}
