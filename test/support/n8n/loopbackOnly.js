// Preloaded into n8n under test. Whatever is not on loopback fails as on a machine with no network.
const dns = require('node:dns');
const net = require('node:net');

function isLoopback(host) {
	return /^(localhost|(::ffff:)?127(\.\d+){3}|::1)$/i.test(host || 'localhost');
}

function refusal(code, syscall, host) {
	process.stderr.write(`Kept on loopback: ${host}\n`);
	return Object.assign(new Error(`${syscall} ${code} ${host}`), { code, syscall, hostname: host });
}

function needsResolver(host) {
	return !isLoopback(host) && !net.isIP(host);
}

const { lookup } = dns;
dns.lookup = function (host, ...rest) {
	if (!needsResolver(host)) return lookup(host, ...rest);
	process.nextTick(rest.at(-1), refusal('ENOTFOUND', 'getaddrinfo', host));
};
// util.promisify finds the names of the results on the function.
for (const symbol of Object.getOwnPropertySymbols(lookup)) dns.lookup[symbol] = lookup[symbol];

const { lookup: lookupAsync } = dns.promises;
dns.promises.lookup = async function (host, options) {
	if (needsResolver(host)) throw refusal('ENOTFOUND', 'getaddrinfo', host);
	return await lookupAsync(host, options);
};

// nodemailer asks name servers directly, and falls back to dns.lookup when they know nothing.
for (const resolver of [dns, dns.Resolver.prototype]) {
	resolver.resolve4 = resolver.resolve6 = (_host, ...rest) =>
		process.nextTick(rest.at(-1), null, []);
}

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
	const [first, second] = args.flat();
	const host = typeof first === 'object' ? first.host : second;
	if (!net.isIP(host) || isLoopback(host)) return connect.apply(this, args);
	process.nextTick(() => this.destroy(refusal('ENETUNREACH', 'connect', host)));
	return this;
};
