import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	INodeProperties,
	INodePropertyOptions,
} from 'n8n-workflow';

import { digest } from '../../mail/digest';
import { toMailError } from '../../mail/errors';
import { AccountSession } from '../../mail/mailbox/AccountSession';
import type { MailboxAccount } from '../../mail/net/account';
import { connectionContext } from '../../shared/account/connectionContext';
import { readMailboxAccount } from '../../shared/account/readAccount';
import { ReceivedEmails } from '../../shared/emailItem/ReceivedEmails';
import { addHint, asHtml, toErrorItem, toNodeError } from '../../shared/nodeError';
import {
	type ItemParameters,
	type Parameters,
	readParameters,
} from '../../shared/parameters/readParameters';

/** An entry of the Operation list, with what it asks for and does. */
export interface Operation extends INodePropertyOptions {
	/** Shown for this operation only. They need no `displayOptions` to say so. */
	fields: INodeProperties[];
	/** Handles all input items, and gives their results and failures to `run`. */
	run(run: ActionRun): Promise<unknown>;
}

export interface Resource {
	option: INodePropertyOptions;
	defaultOperation: string;
	operations: Operation[];
}

export interface InputItem extends ItemParameters {
	index: number;
	json: IDataObject;
	/** Equal for items with the same `connection`. */
	accountId: string;
	connection: AccountSession;
	run: ActionRun;
}

/** The items that agree in account and key, in the order in which each group first appears. */
export function groupBy<T extends InputItem>(items: T[], keyOf?: (item: T) => unknown): T[][] {
	const groups = new Map<string, T[]>();
	for (const item of items) {
		const key = JSON.stringify([item.accountId, keyOf?.(item)]);
		if (groups.has(key)) groups.get(key)!.push(item);
		else groups.set(key, [item]);
	}
	return [...groups.values()];
}

/** One run of an operation over all input items: their parameters, connections, results and errors. */
export class ActionRun {
	readonly parameters: Parameters;
	readonly emails: ReceivedEmails;
	/** The result of each change so far, including those made before Retry On Fail began again. */
	readonly changes: Record<string, IDataObject>;
	/**
	 * Set once the output is the only copy of emails that were changed on a server. A node that throws
	 * has no output, so a failure then becomes an error item even without Continue On Fail.
	 */
	keepsOutput = false;
	/** For the log, in place of the count of items. */
	summary?: string;
	/** An agent's model sees no hints, so a tool gives it these as a last item. */
	readonly notes = new Set<string>();
	private readonly hints = new Set<string>();
	private readonly connections = new Map<string, AccountSession>();
	private readonly outputs: INodeExecutionData[][];
	private readonly errors: INodeExecutionData[][];

	constructor(
		readonly host: IExecuteFunctions,
		readonly fields: INodeProperties[],
	) {
		this.parameters = readParameters(host, fields);
		// An email that Parse read from a file is in no mailbox.
		this.emails = new ReceivedEmails(host, ({ uid, folder }) => Boolean(uid || folder));
		this.outputs = host.getInputData().map(() => []);
		this.errors = host.getInputData().map(() => []);
		const context = host.getContext('node');
		this.changes = (context.changesMade as Record<string, IDataObject> | undefined) ?? {};
		delete context.changesMade;
	}

	async execute(work: (run: ActionRun) => Promise<unknown>): Promise<INodeExecutionData[]> {
		try {
			await work(this);
		} catch (error) {
			// Retry On Fail runs all items again, and must not copy or append twice.
			this.host.getContext('node').changesMade = this.changes;
			throw error;
		} finally {
			await Promise.all([...this.connections.values()].map((connection) => connection.close()));
		}
		const [outputs, errors] = [this.outputs.flat(), this.errors.flat()];
		this.log('info', this.summary ?? `${outputs.length} done, ${errors.length} failed`);
		if (errors.length > 0 && !this.host.continueOnFail()) {
			this.hint(
				'The node failed after it had begun to change emails on the server. It kept its output so that none is lost. The error is in the last item.',
				'danger',
			);
		}
		if (this.notes.size > 0 && this.host.getNode().type.endsWith('Tool')) {
			outputs.push({ json: { note: [...this.notes].join(' ') }, pairedItem: { item: 0 } });
		}
		// Errors go last: if the first item is one, Retry On Fail throws this output away.
		return [...outputs, ...errors];
	}

	/** Reads every item before anything connects, so that a bad value stops the node unchanged. */
	async readItems<Task>(read: (item: InputItem) => Task[] | Promise<Task[]>): Promise<Task[]> {
		const tasks: Task[][] = [];
		for (const [index, { json }] of this.host.getInputData().entries()) {
			await this.attempt([{ index }], async () => {
				const parameters = this.parameters(index);
				const account = await this.connect(index, parameters);
				tasks.push(await read({ ...parameters, ...account, index, json, run: this }));
			});
		}
		return tasks.flat();
	}

	/** If `work` throws, each of `items` fails with that error. */
	async attempt(items: Array<{ index: number }>, work: () => Promise<void>): Promise<void> {
		try {
			await work();
		} catch (error) {
			for (const { index } of items) this.fail(index, error);
		}
	}

	output(index: number, items: INodeExecutionData[]): void {
		for (const item of items) this.outputs[index].push({ ...item, pairedItem: { item: index } });
	}

	hint(message: string, type: 'info' | 'warning' | 'danger' = 'info'): void {
		if (this.hints.has(message)) return;
		this.hints.add(message);
		addHint(this.host, message, type);
	}

	/** A hint for the editor and the model alike. */
	note(message: string, type?: 'warning'): void {
		this.hint(message, type);
		this.notes.add(message);
	}

	log(level: 'info' | 'warn' | 'error', line: string): void {
		const { host } = this;
		const ids = { workflowId: host.getWorkflow().id, executionId: host.getExecutionId() };
		host.logger[level](`${host.getNode().name}: ${line}`, ids);
	}

	/** Throws, unless the node continues on failure or must keep its output. */
	fail(index: number, error: unknown): void {
		const { host } = this;
		const { message, advice, code } = toMailError(error);
		if (this.keepsOutput || (host.continueOnFail() && !host.getExecutionCancelSignal()?.aborted)) {
			if (this.keepsOutput) this.log('error', `${message} (${code})`);
			this.errors[index].push(toErrorItem(error, index));
			return;
		}
		const nodeError = toNodeError(host.getNode(), error, index);
		const made = Object.keys(this.changes).length;
		if (nodeError !== error && made > 0) {
			const note = `Changes made before this: ${made}. A retry does not repeat them.`;
			nodeError.description = asHtml(`${advice} ${note} (${code})`);
		}
		throw nodeError;
	}

	/** A credential's expressions can give each item another account. */
	private async connect(
		index: number,
		{ isOn }: ItemParameters,
	): Promise<Pick<InputItem, 'accountId' | 'connection'>> {
		const { host, connections } = this;
		const account = await readMailboxAccount(host, index);
		const accountId = digest([account], 32);
		if (!connections.has(accountId)) {
			// Each sign-in reads the credential again, so that an edit reaches a long Wait.
			const read = (): Promise<MailboxAccount> => readMailboxAccount(host, index);
			const options = { trace: isOn('options.trace'), signal: host.getExecutionCancelSignal() };
			const session = new AccountSession(read, connectionContext(host, options));
			connections.set(accountId, Object.assign(session, { account }));
		}
		return { accountId, connection: connections.get(accountId)! };
	}
}
