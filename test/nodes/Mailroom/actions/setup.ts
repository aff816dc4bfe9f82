import type { IDataObject } from 'n8n-workflow';

import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { fakeHost, type FakeHostOptions } from '../../../support/fakeHost';
import type { ImapServer } from '../../../support/imapServer';

export { mail, sent, serve, state, without } from '../../../mail/imap/setup';

export const path = (value: string) => ({ __rl: true, mode: 'path', value });

export function node(
	server: Pick<ImapServer, 'credential'> | object,
	parameters: FakeHostOptions['parameters'],
	items: IDataObject[] = [{}],
	options: FakeHostOptions = {},
) {
	const credential = 'credential' in server ? (server.credential as object) : server;
	const input = items.map((json) => ({ json }));
	return fakeHost(new Mailroom(), { credential, parameters, items: input, ...options });
}

export async function act(...args: Parameters<typeof node>) {
	return (await node(...args).run()).map(({ json }) => json as any);
}

export function received(server: ImapServer, folder = 'INBOX') {
	return act(server, { operation: 'getMany', returnAll: true, folder: path(folder) });
}

export const failure = (code: string, itemIndex = 0) => ({ context: { code, itemIndex } });
