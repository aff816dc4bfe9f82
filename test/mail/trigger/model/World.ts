import type { MailError } from '../../../../nodes/mail/errors';
import { AccountSession } from '../../../../nodes/mail/mailbox/AccountSession';
import { accountKey, type MailboxAccount } from '../../../../nodes/mail/net/account';
import { LedgerView } from '../../../../nodes/mail/trigger/ledger/status';
import {
	type Batch,
	type ExecutionState,
	receiptWriter,
	type TriggerPorts,
} from '../../../../nodes/mail/trigger/ports';
import { Trigger } from '../../../../nodes/mail/trigger/Trigger';
import type { TriggerSettings } from '../../../../nodes/mail/trigger/triggerSettings';
import { MemoryDatabase } from '../../../support/MemoryStore';
import { ModelServer, nameOf, type ServerKind } from './ModelServer';
import { VirtualClock } from './VirtualClock';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 24 * 60 * MINUTE;

export const DEFAULT_SETTINGS: TriggerSettings = {
	folder: 'INBOX',
	otherFolders: [],
	pollIntervalMs: MINUTE,
	startFrom: 'now',
	filter: {},
	parse: { encoding: 'auto', preferMessageEncoding: true },
	maxMessageBytes: 1_000_000,
	deleteUnreadable: false,
	batchSize: 1,
	concurrency: 1,
	flushLatencyMs: 0,
	maxPerInterval: Infinity,
	maxAttempts: 3,
	retryDelayMs: MINUTE,
};

const never = new Promise<never>(() => {});

/** One run of n8n's main process. */
interface Life {
	over: boolean;
	trigger: Trigger;
	ended: Promise<void>;
}

interface Execution extends ExecutionState {
	id: string;
	retryOf?: string;
	/** Its batch's receipt key. */
	key?: string;
	deliveryKeys: string[];
	names: string[];
	attempts: number[];
	ids: string[];
	at: number;
	downloadsBefore: number;
}

/**
 * A server, a database and an n8n around the real trigger. An email's name decides its fate: `bad`
 * always fails, `flaky` fails at first, `wait` waits until the test ends it, `killer` takes n8n down,
 * and `unreadable` is that.
 */
export class World {
	readonly clock = new VirtualClock();
	readonly database = new MemoryDatabase();
	readonly store = this.database.storeOf({ workflowId: 'workflow', nodeId: 'node' });
	/** The server that the credential names. */
	server: ModelServer;
	credential = {
		host: 'mail',
		port: 1,
		user: 'user@example.com',
		accountKey: 'account',
		password: 'first',
	};
	/** That of each try to sign in. */
	readonly passwords: string[] = [];
	/** Those that the workflow saw. */
	readonly executions: Execution[] = [];
	readonly reports: MailError[] = [];
	readonly log: string[] = [];
	/** Each call that can change something outside is two steps: one before its effect and one after. */
	steps = 0;
	crashAt: number[] = [];
	crashes = 0;
	executionMs = 100;
	/** Executions run on workers, which outlive the main process. */
	queueMode = false;
	/** Whether the trigger's own step fails for these emails, as on a full disk. */
	hostFault: (names: string[]) => boolean = () => false;
	faultyExecutions = 0;
	/** Called with a batch's emails before n8n has made an execution of them. */
	onHandOver: (names: string[]) => unknown = () => {};
	/** What n8n's record shows of an execution. */
	recordOf: (execution: Execution) => ExecutionState | undefined = (execution) => execution;
	keepsFailure = true;
	/** By the number of a batch, how n8n comes to say nothing of its end. */
	silences: Record<number, 'stoppedInQueue' | 'noRecord' | 'afterEnd'> = {};
	/** How long an overloaded n8n takes to begin the first batch, of which it has no record meanwhile. */
	firstStartMs = 0;
	/** How old the answer to a look-up is when it arrives. */
	lookUpMs = 0;
	private handOvers = 0;
	/** n8n's own list, which also has the executions that ended in the trigger's step. */
	readonly records: Execution[] = [];
	private life!: Life;
	private settings = DEFAULT_SETTINGS;

	constructor(kind: ServerKind) {
		this.server = new ModelServer(kind, this.clock);
	}

	get trigger() {
		return this.life.trigger;
	}

	get succeeded() {
		return this.executions
			.filter(({ status }) => status === 'success')
			.flatMap(({ names }) => names);
	}

	/** Each delivery, as its email's name and attempt. */
	get deliveries() {
		return this.executions.flatMap(({ names, attempts }) =>
			names.map((name, index) => `${name} #${attempts[index]}`),
		);
	}

	get reportCodes() {
		return this.reports.map(({ code }) => code);
	}

	async view() {
		const account = { ...this.account, accountKey: accountKey(this.account) };
		return (await LedgerView.ofAccount(this.database, account))[0];
	}

	async status() {
		return (await this.view()).folders(this.clock.now());
	}

	rowsLike(pattern: RegExp) {
		return [...this.store.rows.keys()].filter((key) => pattern.test(key));
	}

	/** Without `stop` before, the trigger that ran so far goes on, as on a second main. */
	async publish(settings: Partial<TriggerSettings> = {}, { byPerson = false } = {}) {
		this.settings = { ...DEFAULT_SETTINGS, ...settings };
		const trigger = this.start(byPerson);
		await this.clock.advance(0);
		return trigger;
	}

	async stop() {
		this.trigger.stop();
		await this.clock.advance(this.executionMs);
		await this.life.ended;
	}

	/** n8n dies, and starts again five seconds later. */
	crash(life = this.life) {
		if (life.over) return;
		life.over = true;
		this.crashes++;
		life.trigger.stop();
		for (const record of this.queueMode ? [] : this.records) {
			if (record.status === 'running') record.status = 'crashed';
		}
		void this.clock.sleep(5 * SECOND).then(() => this.start(false));
	}

	/** A person's Retry of an execution. The test sets the status of the one that is returned. */
	retry({ id, names }: Execution, status: Execution['status']) {
		return this.record({ retryOf: id, names, status });
	}

	private record(fields: Partial<Execution>) {
		const id = String(this.records.length + 1);
		const execution = { id, status: 'running', at: this.clock.now(), ...fields } as Execution;
		this.records.push(execution);
		return execution;
	}

	private start(byPerson: boolean) {
		const life = (this.life = { over: false } as Life);
		const alive = async () => (life.over ? await never : undefined);
		const ports: TriggerPorts = {
			clock: this.clock,
			store: this.mortal(this.store, life, ['write']),
			executor: {
				runsElsewhere: this.queueMode,
				maxBatchBytes: 1_000_000,
				execute: async (batch) => {
					await alive();
					this.onHandOver(batch.deliveries.map(({ mail }) => nameOf(mail.bytes)));
					await alive();
					const silence = this.silences[++this.handOvers];
					if (silence === 'stoppedInQueue')
						this.record({ key: batch.receiptKey, names: [], status: 'failed' });
					if (silence && silence !== 'afterEnd') await never;
					if (this.handOvers === 1 && this.firstStartMs) await this.clock.sleep(this.firstStartMs);
					const state = await this.execute(batch, life);
					await alive();
					return silence ? await never : state;
				},
				lookUp: async (ids, keys) => {
					// Outside a queue, n8n is given no key.
					const keyed = this.firstStartMs ? [] : this.records;
					const states = [
						...ids.map((id) => [id, this.recordOf(this.records[Number(id) - 1])]),
						...keyed.filter(({ key }) => keys.includes(key!)).map((one) => [one.key, one]),
					];
					if (this.lookUpMs) await this.clock.sleep(this.lookUpMs);
					return new Map(states.filter(([, state]) => state) as Array<[string, ExecutionState]>);
				},
				manualRetries: async () => this.records.filter(({ retryOf }) => retryOf) as any[],
			},
			newSession: () => this.newSession(life),
			isForWait: async ({ bytes }) => nameOf(bytes).startsWith('answer'),
			report: (error) => void (life.over || this.reports.push(error)),
			log: (_, message) => void this.log.push(message),
		};
		life.trigger = new Trigger(this.settings, ports, byPerson);
		life.ended = life.trigger.run();
		return life.trigger;
	}

	private get account(): MailboxAccount {
		const { host, port, user, password } = this.credential;
		const protocol = this.server.kind === 'imap' ? 'imap' : 'pop3';
		return { protocol, host, port, security: 'none', login: { type: 'password', user, password } };
	}

	/** The real session, with the model server in place of the network. */
	private newSession(life: Life) {
		const calls = ['search', 'describe', 'apply', 'close', 'waitForMail'];
		const options = { dedicated: true, clock: this.clock };
		const session = new AccountSession(async () => this.account, {}, options);
		return Object.assign(session, {
			connect: async (first) => {
				if (life.over) await never;
				this.passwords.push(this.credential.password);
				const link = this.server.connect(this.credential.accountKey);
				await first(link);
				return link;
			},
			select: async (link, path) => this.mortal(link.select(path), life, calls),
			findFolder: (typed) => (session.link as any).findFolder(typed),
			incomingFolders: () => (session.link as any).incomingFolders(),
		});
	}

	/** Once the process has crashed, the named calls have no effect and never return. */
	private mortal<T extends object>(target: T, life: Life, calls: string[]): T {
		const step = async () => {
			if (!life.over && this.crashAt.includes(++this.steps)) this.crash(life);
			if (life.over) await never;
		};
		return new Proxy(target, {
			get: (_, key: string) => {
				if (!calls.includes(key)) return target[key];
				return async (...args) => {
					await step();
					const result = await target[key](...args);
					await step();
					return result;
				};
			},
		});
	}

	private async execute({ deliveries, receiptKey, owner, note: noteHere }: Batch, life: Life) {
		const note = this.queueMode ? receiptWriter(this.store, receiptKey, owner) : noteHere;
		const names = deliveries.map(({ mail }) => nameOf(mail.bytes));
		const attempts = deliveries.map(({ attempt }) => attempt);
		const ids = deliveries.map(({ id }) => id!);
		const execution = this.record({
			key: receiptKey,
			deliveryKeys: deliveries.map(({ key }) => key!),
			names,
			attempts,
			ids,
			downloadsBefore: this.server.downloads,
		});
		const receipt = { executionId: execution.id, keepsFailure: this.keepsFailure };
		const end = (status: Execution['status']) => {
			if (execution.status === 'running') execution.status = status;
			return {
				status,
				reason: 'The workflow failed',
				node: 'Work',
				isFinal: names.includes('bad final'),
			};
		};
		try {
			if (!(await note(receipt))) return end('success');
			if (this.hostFault(names)) {
				this.faultyExecutions++;
				await note({ ...receipt, fault: 'The disk is full' });
				return end('failed');
			}
			const outcomes = names.map((name) =>
				name.startsWith('unreadable') ? 'unreadable' : 'whole',
			);
			if (outcomes.includes('unreadable')) await note({ ...receipt, outcomes });
		} catch {
			return end('failed');
		}
		this.executions.push(execution);
		await this.clock.sleep(this.executionMs * (names[0].includes('slow') ? 5 : 1));
		if (names.some((name) => name.startsWith('killer'))) this.crash(life);
		const fails = names.some(
			(name, index) => name.startsWith('bad') || (name.startsWith('flaky') && attempts[index] < 2),
		);
		return end(
			fails ? 'failed' : names.some((name) => name.startsWith('wait')) ? 'waiting' : 'success',
		);
	}
}

export const numbered = (prefix: string, count: number) =>
	Array.from({ length: count }, (_, index) => `${prefix} ${index}`);
