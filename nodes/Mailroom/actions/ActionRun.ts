import type { IDataObject, IExecuteFunctions, INode, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../../mail/errors';
import { AccountConnection } from '../../mail/mailbox/AccountConnection';
import { connectionContext } from '../../shared/account/connectionContext';
import { readMailboxAccount } from '../../shared/account/readAccount';
import { ReceivedEmails } from '../../shared/emailItem/ReceivedEmails';
import { asHtml, toErrorItem, toNodeError } from '../../shared/nodeError';
import { type GetParameter, readSwitch } from '../../shared/parameters/readValue';

export interface InputItem {
	index: number;
	isOnlyItem: boolean;
	json: IDataObject;
	node: INode;
	get: GetParameter;
	/** Gives the value of an expression's code, for this item. */
	evaluate(code: string): unknown;
	connection: AccountConnection;
	emails: ReceivedEmails;
}

/** One run of an action over all input items: their connections, results and errors. */
export class ActionRun {
	private readonly connections = new Map<string, AccountConnection>();
	private readonly outputs: INodeExecutionData[][];
	private readonly errors: INodeExecutionData[][];
	/** The result of each change so far, including those made before Retry On Fail began again. */
	private readonly changes: Record<string, IDataObject>;

	private constructor(readonly host: IExecuteFunctions) {
		this.outputs = host.getInputData().map(() => []);
		this.errors = host.getInputData().map(() => []);
		const context = host.getContext('node');
		this.changes = (context.changesMade as Record<string, IDataObject> | undefined) ?? {};
		delete context.changesMade;
	}

	static async execute(
		host: IExecuteFunctions,
		work: (run: ActionRun) => Promise<void>,
	): Promise<INodeExecutionData[]> {
		const run = new ActionRun(host);
		try {
			await work(run);
		} catch (error) {
			// Retry On Fail runs all items again, and must not copy or append twice.
			host.getContext('node').changesMade = run.changes;
			throw error;
		} finally {
			await Promise.all([...run.connections.values()].map((connection) => connection.close()));
		}
		// Errors go last: if the first item is one, Retry On Fail throws this output away.
		const [outputs, errors] = [run.outputs.flat(), run.errors.flat()];
		const counts = `${outputs.length} done, ${errors.length} failed`;
		host.logger.info(`${host.getNode().name}: ${counts}`, { executionId: host.getExecutionId() });
		return [...outputs, ...errors];
	}

	/** Reads every item before anything connects, so that a bad value stops the node unchanged. */
	async readItems<Task>(read: (item: InputItem) => Task[] | Promise<Task[]>): Promise<Task[]> {
		const { host } = this;
		const node = host.getNode();
		// An email that Parse read from a file is in no mailbox.
		const emails = new ReceivedEmails(host, ({ uid, folder }) => Boolean(uid || folder));
		const isOnlyItem = this.outputs.length === 1;
		const tasks: Task[][] = [];
		for (const [index, { json }] of host.getInputData().entries()) {
			const get: GetParameter = (name, fallback) => host.getNodeParameter(name, index, fallback);
			const evaluate = (code: string): unknown => host.evaluateExpression(`{{ ${code} }}`, index);
			await this.attempt([{ index }], async () => {
				const connection = await this.connection(index);
				tasks.push(
					await read({ index, isOnlyItem, json, node, get, evaluate, connection, emails }),
				);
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

	changeMade(key: string): IDataObject | undefined {
		return this.changes[key];
	}

	recordChange(key: string, result: IDataObject): void {
		this.changes[key] = result;
	}

	/** Throws, unless the node continues on failure. */
	fail(index: number, error: unknown): void {
		const { host } = this;
		if (host.continueOnFail() && !host.getExecutionCancelSignal()?.aborted) {
			this.errors[index].push(toErrorItem(error, index));
			return;
		}
		const nodeError = toNodeError(host.getNode(), error, index);
		const made = Object.keys(this.changes).length;
		if (nodeError !== error && made > 0) {
			const { advice, code } = toMailError(error);
			const note = `Changes made before this: ${made}. A retry does not repeat them.`;
			nodeError.description = asHtml(`${advice} ${note} (${code})`);
		}
		throw nodeError;
	}

	/** A credential's expressions can give each item another account. */
	private async connection(index: number): Promise<AccountConnection> {
		const { host, connections } = this;
		const account = await readMailboxAccount(host, index);
		const key = JSON.stringify(account);
		if (!connections.has(key)) {
			const trace = readSwitch(
				host.getNodeParameter('options.trace', index, false),
				'Trace Protocol',
			);
			const context = connectionContext(host, { trace, signal: host.getExecutionCancelSignal() });
			connections.set(key, new AccountConnection(account, context));
		}
		return connections.get(key)!;
	}
}
