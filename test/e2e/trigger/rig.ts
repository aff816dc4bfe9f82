import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import type { DovecotUser } from '../../support/dovecot';
import type { Execution, N8n, NodeSpec } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { startSmtpServer } from '../../support/smtpServer';
import { waitFor } from '../../support/waitFor';

export type Protocol = 'imap' | 'pop3';
export const PROTOCOLS: Protocol[] = ['imap', 'pop3'];

export const mails = (...subjects: string[]) => subjects.map((subject) => sampleMail(subject));

export const numbered = (count: number, prefix = 'mail') =>
	Array.from({ length: count }, (_, index) => `${prefix} ${index}`);

interface WatchOptions {
	parameters?: Record<string, any>;
	settings?: object;
	/** What follows the trigger and the call to the test. */
	then?: NodeSpec[];
}

/** A workflow that posts each execution's items to the test, which can hold it or make it fail. */
export async function watch(
	n8n: N8n,
	protocol: Protocol,
	credentialData: object,
	{ parameters = {}, settings, then = [] }: WatchOptions = {},
) {
	const seen: any[] = [];
	const control = {
		onItem: (_item: any): unknown => undefined,
		fails: ({ subject }: any): boolean => subject.startsWith('bad'),
	};
	const listener = createServer(async (request, response) => {
		try {
			for (const item of (await json(request)) as any[]) {
				seen.push({ ...item, seenAt: Date.now() });
				await control.onItem(item);
				if (control.fails(item)) response.statusCode = 500;
			}
		} finally {
			response.end('{}');
		}
	}).unref();
	await once(listener.listen(0, '127.0.0.1'), 'listening');

	const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
	const options = { pollInterval: 1, retryDelay: 1, ...parameters.options };
	const credential = await n8n.createCredential(type, credentialData);
	const workflow = await n8n.createWorkflow(
		[
			{
				type: 'mailroomTrigger',
				name: 'Trigger',
				credentials: [credential],
				parameters: { authentication: protocol, ...parameters, options },
			},
			{
				type: 'httpRequest',
				typeVersion: 4.2,
				executeOnce: true,
				parameters: {
					method: 'POST',
					url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}`,
					sendBody: true,
					specifyBody: 'json',
					jsonBody: "={{ JSON.stringify($('Trigger').all().map((item) => item.json)) }}",
				},
			},
			...then,
		],
		settings,
	);
	const subjects = () => seen.map(({ subject }) => subject);
	return {
		workflow,
		seen,
		subjects,
		control,
		/** Mail arrives in order, so a later mail's arrival proves that no earlier one is still to come. */
		arrival: (subject: string, timeoutMs = 300_000) =>
			waitFor(() => subjects().includes(subject), { what: `"${subject}"`, timeoutMs }),
		/** Holds the executions of this subject until the returned function is called. */
		hold(subject: string) {
			let release = () => {};
			const released = new Promise<void>((resolve) => (release = resolve));
			control.onItem = (item) => item.subject === subject && released;
			return release;
		},
		/** Runs an operation of the Trigger resource with the trigger's own credential. */
		async operate(operation: string, more = {}) {
			const parameters = { authentication: protocol, resource: 'trigger', operation, ...more };
			return await n8n.run([{ type: 'mailroom', credentials: [credential], parameters }]);
		},
		async editCredential(data: object) {
			await n8n.rest.call('PATCH', `credentials/${credential.id}`, {
				name: credential.name,
				type,
				data,
			});
		},
		/** The codes of the failed executions in which the trigger's own step failed. */
		async reports() {
			const failed = await workflow.executions('error');
			const executions = await Promise.all(failed.map(({ id }) => n8n.executions.get(id)));
			return executions.flatMap(({ error }) => error.context?.code ?? []);
		},
		async finish() {
			await workflow.unpublish();
			listener.close().closeAllConnections();
		},
	};
}

export async function publish(...args: Parameters<typeof watch>) {
	const watched = await watch(...args);
	await watched.workflow.publish();
	return watched;
}

export const folder = (value: string) => ({ __rl: true, mode: 'path', value });

export const eventually = (check: () => unknown, timeoutMs = 300_000) =>
	waitFor(async () => (await check(), true), { timeoutMs, intervalMs: 300 });

/** A Wait that n8n saves to its database, and that `resume` ends. */
export const WAIT_FOR_CALL: NodeSpec[] = [
	{
		type: 'set',
		name: 'Address',
		typeVersion: 3.4,
		parameters: { mode: 'raw', jsonOutput: '={{ { url: $execution.resumeUrl } }}' },
	},
	{ type: 'wait', typeVersion: 1.1, webhookId: 'resume', parameters: { resume: 'webhook' } },
	{
		type: 'filter',
		typeVersion: 1,
		parameters: {
			conditions: {
				boolean: [{ value1: '={{ Boolean($json.headers["x-fail"]) }}', value2: true }],
			},
		},
	},
	{ type: 'stopAndError', parameters: { errorMessage: 'It failed after the Wait' } },
];

export async function resume(n8n: N8n, execution: Execution, { fail = false } = {}) {
	// A worker does not know the main process's port, and names n8n's default one.
	const { pathname, search } = new URL(execution.json('Address')[0].url);
	const url = n8n.url + pathname + search;
	const response = await fetch(url, { headers: fail ? { 'x-fail': 'yes' } : {} });
	expect(response.status).toBe(200);
}

/** The second email from one sender meets Max Replies per Hour. */
export async function expectGivenUpAtReplyLimit(n8n: N8n, user: DovecotUser) {
	const smtp = await startSmtpServer({ security: 'tls' });
	const reply = {
		type: 'mailroomSend',
		credentials: [await n8n.createCredential('mailroomSmtpApi', smtp.credential)],
		parameters: {
			operation: 'reply',
			from: 'desk@example.test',
			message: 'Received',
			options: { repliesPerHour: 1 },
		},
	};
	const run = await publish(n8n, 'imap', user.credential('imap'), { then: [reply] });
	user.write(mails('first', 'second'));
	await eventually(async () => expect(await run.reports()).toContain('DELIVERY_GIVEN_UP'), 90_000);
	expect([run.subjects(), smtp.mails.length]).toEqual([['first', 'second'], 1]);
	await Promise.all([run.finish(), smtp.stop()]);
}
