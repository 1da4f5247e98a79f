/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KNOWN_JOB_H
#define KNOWN_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct counts {
	uint64_t instructions;
	uint64_t branches;
	uint64_t conditional;
};

struct code {
	void (*entry)(uint64_t rounds, void *data, const void *body);
	const void *body;
	struct counts once;
	struct counts each;
};

struct job {
	const struct code *code;
	uint64_t rounds;
	uint64_t passes;
	void *data;
	size_t data_per_pass;
	uint64_t inner_rounds; /* each a decrement and a conditional branch */
};

/* Given rounds and passes, sets up the rest. False if there is no such scenario. */
bool job_prepare(struct job *job, const char *scenario);

/* The counts of each pass, without the return. */
struct counts job_answer(const struct job *job);

static inline void job_run(const struct job *job, uint64_t pass)
{
	job->code->entry(job->rounds, (char *)job->data + pass * job->data_per_pass,
			 job->code->body);
}

#endif /* KNOWN_JOB_H */
