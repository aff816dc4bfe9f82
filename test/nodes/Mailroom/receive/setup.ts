import type { INodeExecutionData } from 'n8n-workflow';

import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { fakeHost, type FakeHostOptions } from '../../../support/fakeHost';
import {
	startPop3Server,
	type Pop3Server,
	type Pop3ServerOptions,
} from '../../../support/pop3Server';

const servers: Pop3Server[] = [];

afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));

export async function serverWith(mails: Buffer[], options?: Pop3ServerOptions) {
	const server = await startPop3Server({ security: 'none', locking: false, ...options });
	servers.push(server);
	for (const mail of mails) server.add(mail);
	return server;
}

export function mailroom(server: Pop3Server, parameters = {}, options: FakeHostOptions = {}) {
	return fakeHost(new Mailroom(), {
		credential: server.credential(),
		parameters: { authentication: 'pop3', ...parameters },
		...options,
	});
}

export function parser(mails: Buffer[], parameters = {}, options: FakeHostOptions = {}) {
	const items = mails.map((mail) => ({
		json: {},
		binary: { data: { data: mail.toString('base64'), mimeType: 'message/rfc822' } },
	}));
	return fakeHost(new Mailroom(), {
		items,
		parameters: { operation: 'parse', ...parameters },
		...options,
	});
}

export const subjects = (items: INodeExecutionData[]) => items.map(({ json }) => json.subject);

export const count = (server: Pop3Server, verb: string) =>
	server.verbs.filter((sent) => sent === verb).length;

export const failsWith = (code: string) => ({ context: expect.objectContaining({ code }) });
