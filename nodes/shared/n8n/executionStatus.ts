import type { ExecutionStatus } from 'n8n-workflow';

import { n8nService } from './internals';

interface ExecutionRepository {
	findOne(query: object): Promise<{ status: ExecutionStatus } | null>;
}

/** Undefined once n8n has pruned the execution. One that is not to be saved lingers as deleted. */
export async function executionStatus(id: string): Promise<ExecutionStatus | undefined> {
	const executions = n8nService<ExecutionRepository>(
		'@n8n/db',
		'ExecutionRepository',
		'see how an execution ended',
		['findOne'],
	);
	const query = { select: ['id', 'status'], where: { id }, withDeleted: true };
	return (await executions.findOne(query))?.status;
}
