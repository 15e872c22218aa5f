#include <tilegate.h>

void die(const char* message);
tilegate_text read_body(size_t most);
int render(tilegate_text* body);
void send_response(int status, const tilegate_field* headers, size_t count, tilegate_text body);

void serve(const char* method, size_t method_size, const char* target, size_t target_size,
           const struct sockaddr* peer_address, const tilegate_field* fields, size_t field_count) {
#include "snippets/c_1.inc"
}
