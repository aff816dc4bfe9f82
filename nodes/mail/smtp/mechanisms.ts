import { createHmac } from 'node:crypto';

import { xoauth2Response } from '../net/xoauth2';
import type { SmtpReply } from './reply';
import type { SmtpLink } from './SmtpLink';

const CONTINUE = 334;
/** RFC 4954, 4: a first response that makes the command longer goes on a line of its own. */
const MAX_COMMAND_OCTETS = 510;

type Mechanism = (link: SmtpLink, user: string, secret: string) => Promise<SmtpReply>;

const base64 = (text: string): string => Buffer.from(text).toString('base64');

async function authenticate(link: SmtpLink, name: string, response: string): Promise<SmtpReply> {
	const command = `AUTH ${name}`;
	if (command.length + response.length < MAX_COMMAND_OCTETS) {
		return await link.command(`${command} `, response);
	}
	const reply = await link.command(command);
	return reply.code === CONTINUE ? await link.command('', response) : reply;
}

/** The SASL mechanisms, each of which gives the server's last reply. */
export const mechanisms: Record<string, Mechanism> = {
	PLAIN: async (link, user, password) =>
		await authenticate(link, 'PLAIN', base64(`\0${user}\0${password}`)),
	async LOGIN(link, user, password) {
		let reply = await link.command('AUTH LOGIN');
		for (const answer of [user, password]) {
			if (reply.code === CONTINUE) reply = await link.command('', base64(answer));
		}
		return reply;
	},
	async 'CRAM-MD5'(link, user, password) {
		const reply = await link.command('AUTH CRAM-MD5');
		if (reply.code !== CONTINUE) return reply;
		const challenge = Buffer.from(reply.lines[0], 'base64');
		const digest = createHmac('md5', password).update(challenge).digest('hex');
		return await link.command('', base64(`${user} ${digest}`));
	},
	async XOAUTH2(link, user, token) {
		const reply = await authenticate(link, 'XOAUTH2', xoauth2Response(user, token));
		// Gmail explains a bad token in a continuation, and refuses it after an empty line.
		return reply.code === CONTINUE ? await link.command('') : reply;
	},
};
