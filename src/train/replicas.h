// The devices that train one model together. Each is a replica, and they are numbered by rising id.
#ifndef CX_TRAIN_REPLICAS_H
#define CX_TRAIN_REPLICAS_H

#include "cxla/nn/train.h"

// All zeros is none.
typedef struct {
  cx_client *client;
  int count, local_count;
  int home; // Among the locals: the client's first device, which holds the model.
  int *ids;
  struct cx_replica {
    cx_device *device;
    int number;
  } * locals;
} cx_replicas;

// All the client's devices, or only its first. Close them even if this fails.
CX_MUST_USE cx_status cx_replicas_open(cx_client *client, bool takes_all, cx_replicas *out);
void cx_replicas_close(cx_replicas *replicas);
CX_MUST_USE cx_status cx_replicas_compile(const cx_replicas *replicas, cx_value results, cx_executable **out);

// For each tensor of a tuple: the mean of all replicas' floats, where other numbers stay as they are; and all
// replicas' rows, end to end.
cx_value cx_replicas_mean(const cx_replicas *replicas, cx_value tensors);
cx_value cx_replicas_join(const cx_replicas *replicas, cx_value tensors);

// `rows` has a row for each local. The first `count` buffers of each become those of the first host's home.
CX_MUST_USE cx_status cx_replicas_unify(const cx_replicas *replicas, cx_buffer **rows, int row_size, int count);
CX_MUST_USE cx_status cx_replicas_unify_numbers(const cx_replicas *replicas, int64_t *numbers, int count);

#endif
