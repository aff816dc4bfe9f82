// One task in a process of its own, on the built code: node tasks.js NAME INPUT_AS_JSON.
// Plain JavaScript, so that no TypeScript loader is timed along with it.
const { readdirSync, readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { startGauge } = require('../inN8n/gauge');

const built = (path) => require(join(__dirname, '../../../dist/nodes/mail', path));

function parseAll(maildir, parse) {
	const files = readdirSync(join(maildir, 'cur'));
	const mails = files.map((name) => readFileSync(join(maildir, 'cur', name)));
	return async () => {
		let parsed = 0;
		for (const mail of mails) if ((await parse(mail)).subject) parsed++;
		return parsed;
	};
}

/** Each loads what it needs, and gives the work to time, which gives its count of mails. */
const TASKS = {
	download({ protocol, account: { user, password, ...endpoint }, target }) {
		const { openMailbox } = built('mailbox/openMailbox');
		const account = { ...endpoint, protocol, login: { type: 'password', user, password } };
		return async () => {
			const mailbox = await openMailbox(account, 'INBOX', {});
			const entries = await mailbox.describe(await mailbox.search());
			let count = 0;
			for await (const { bytes } of mailbox.fetch(entries)) {
				writeFileSync(join(target, String(count++)), bytes);
			}
			await mailbox.close();
			return count;
		};
	},

	nodePop3({ account: { host, port, user, password }, target }) {
		const Pop3Command = require('node-pop3');
		return async () => {
			const client = new Pop3Command({ host, port, user, password, timeout: 30_000 });
			const listed = await client.UIDL();
			for (const [number] of listed) writeFileSync(join(target, number), await client.RETR(number));
			await client.QUIT();
			return listed.length;
		};
	},

	parse({ maildir, detailed }) {
		const { parseMessage } = built('parse/parseMessage');
		const options = {
			encoding: 'auto',
			preferMessageEncoding: true,
			bodyType: 'text',
			unpackAttachedMessages: false,
			detailed,
		};
		return parseAll(maildir, (mail) => parseMessage(mail, options));
	},

	mailparser({ maildir, n8nModules }) {
		const paths = [join(n8nModules, 'n8n-nodes-base')];
		const { simpleParser } = require(require.resolve('mailparser', { paths }));
		return parseAll(maildir, (mail) => simpleParser(mail));
	},
};

async function main([name, input]) {
	const work = TASKS[name](JSON.parse(input));
	const readGauge = startGauge();
	const start = performance.now();
	const count = await work();
	const seconds = (performance.now() - start) / 1000;
	const { peakMb, growthMb } = readGauge();
	console.log(JSON.stringify({ count, seconds, peakMb, growthMb }));
}

main(process.argv.slice(2));
