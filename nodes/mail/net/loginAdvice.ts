export { loginRefused } from './login';
